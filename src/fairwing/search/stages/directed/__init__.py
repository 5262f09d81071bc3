"""The stage that aims at named or changed code."""
