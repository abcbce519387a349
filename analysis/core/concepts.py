"""The concepts that the models score."""

VIOLENCE = "violence"

LABELS = {
    "blood": "Blood",
    "carchase": "Car chase",
    "coldarms": "Cold arms",
    "explosions": "Explosions",
    "fights": "Fights",
    "fire": "Fire",
    "firearms": "Firearms",
    "gore": "Gore",
    "gunshots": "Gunshots",
    "screams": "Screams",
}
CONCEPTS = tuple(LABELS)

# Every model version rescales its thresholds to this value, so saved searches survive promotion.
THRESHOLD = 0.5
