"""FairFuzz: mutation that keeps a rare branch."""
