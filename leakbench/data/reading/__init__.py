"""From a user's file to features and labels."""
