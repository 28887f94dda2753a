"""The typed values that the estimators take and give."""
