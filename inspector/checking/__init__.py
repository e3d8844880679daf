"""Did a step change your values, and could it change any? Judged from the graphs before and after alone."""
