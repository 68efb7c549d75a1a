"""Stacked text classifiers, and the scores that measure them.

Fitting is done by scikit-learn estimators: the members in `learners` and the stack in `stacking`.
Each leaves a `model_` of plain arrays, which is what is stored and what scores comments. Only the
modules that fit import scikit-learn, because that would add 0.6 s to every command that predicts.
"""
