from fairwing.cli.app import main

main()
