"""Turns a finding into the smallest model that shows it, and a folder that someone else can run."""
