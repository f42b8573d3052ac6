"""Cleaning up after objects that went without a normal teardown."""
