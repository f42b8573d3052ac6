"""`make soak`: every bundled controller under churn and faults, judged at its provider."""
