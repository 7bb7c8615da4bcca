"""Running a team: service levels in working hours, absence and cover, and reassigning cases."""
