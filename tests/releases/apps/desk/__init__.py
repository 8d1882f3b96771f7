"""The app of the recorded sites. Recorded runs resume in it, so add to it and change nothing."""
