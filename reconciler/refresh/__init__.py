"""The guarded refresh: plan, judge the plan, apply that same plan, verify."""
