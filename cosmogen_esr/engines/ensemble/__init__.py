"""Screen many mock data sets for little more than the cost of one."""
