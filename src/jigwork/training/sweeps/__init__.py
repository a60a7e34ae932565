"""Sweeps: many ordinary runs over seeds and settings, and which settings did best."""
