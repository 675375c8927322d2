"""The choices and limits of ``evaluate``."""

PARITY = "statistical_parity"
OPPORTUNITY = "equal_opportunity"
ACCURACY = "overall_accuracy_equality"
TREATMENT = "treatment_equality"
METRICS = (PARITY, OPPORTUNITY, ACCURACY, TREATMENT)

SPELLINGS = ("merge", "keep")

CLASS_LIMIT = 100
GROUP_LIMIT = 300
RUN_LIMIT = 1000
COMPARISON_LIMIT = 500_000
"""Scores of a group times pairs of groups."""
