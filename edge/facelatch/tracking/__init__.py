"""One person over many frames: a visit at the door, or an enrolment session."""
