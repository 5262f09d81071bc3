"""Stages that make names, lists and nests far larger than usual."""
