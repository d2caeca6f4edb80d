"""Weighing and calibrating the members by what was learnt across tables."""
