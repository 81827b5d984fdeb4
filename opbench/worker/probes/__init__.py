"""Extra calls of a case that has been timed, each under one instrument."""
