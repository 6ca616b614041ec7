"""People and their enrolments at rest."""
