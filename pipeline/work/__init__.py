"""What the steps share: a command's session, one machine's part of a result, and where each run stands."""
