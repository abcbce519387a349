"""The API of scenes, decisions and sign-off."""
