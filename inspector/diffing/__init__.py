"""Finds the steps that lead from one model to another."""
