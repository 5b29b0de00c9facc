"""Following memory to its evidence and verifying it: traces, checks, reports, status and the doctor."""
