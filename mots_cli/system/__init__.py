"""Threads, processes, devices and files."""
