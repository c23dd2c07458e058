"""Turning samples into batches: collate, gather, length-aware batches and span features."""
