"""Classifiers, the folds that test them, and the verdicts that rest on both."""
