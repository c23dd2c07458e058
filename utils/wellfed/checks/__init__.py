"""Checks that say what is wrong with a batch, where, and how to fix it."""
