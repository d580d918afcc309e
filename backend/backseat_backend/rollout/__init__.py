"""Plays and scores unattended episodes in a pool of throwaway browsers, for practice and evaluation."""
