"""Verifies contracts that are written with icontract."""
