from mediaindex.models.accounts import Role, SignInAttempt, Token, User
from mediaindex.models.catalogue import (
    FeatureSet,
    Location,
    Movie,
    Shot,
    ShotCode,
    ShotEmbedding,
    Status,
)
from mediaindex.models.clips import Clip, ClipPart
from mediaindex.models.cuts import CutVersion
from mediaindex.models.descriptions import Description
from mediaindex.models.dialogue import Line, LineCorrection, Subtitles, WordList
from mediaindex.models.installation import RestorePause, StorageToken
from mediaindex.models.jobs import Job, Pause, Worker
from mediaindex.models.labels import Label, LabelSource, TrainingFile
from mediaindex.models.libraries import Library, Upload
from mediaindex.models.purges import Purge, PurgedFile
from mediaindex.models.ratings import Rating
from mediaindex.models.registry import Concept, CustomConcept, ModelVersion, Promotion
from mediaindex.models.results import Result, Segment, ShotScore, Track
from mediaindex.models.review import Change, Decision, PendingRebuild, Scene, SignOff
from mediaindex.models.search import SearchIndexEntry, Slot
from mediaindex.models.second_pass import SecondPass, Stretch
from mediaindex.models.team import Assignment, SavedSearch, SavedSearchHit, SavedSearchVisit
from mediaindex.models.training import Comparison, RescoreFailure, TrainingRun, TrainingSnapshot
from mediaindex.models.webhooks import Delivery, Webhook

__all__ = [
    "Assignment",
    "Change",
    "Clip",
    "ClipPart",
    "Comparison",
    "Concept",
    "CustomConcept",
    "CutVersion",
    "Decision",
    "Delivery",
    "Description",
    "FeatureSet",
    "Job",
    "Label",
    "LabelSource",
    "Library",
    "Line",
    "LineCorrection",
    "Location",
    "ModelVersion",
    "Movie",
    "Pause",
    "PendingRebuild",
    "Promotion",
    "Purge",
    "PurgedFile",
    "Rating",
    "RescoreFailure",
    "RestorePause",
    "Result",
    "Role",
    "SavedSearch",
    "SavedSearchHit",
    "SavedSearchVisit",
    "Scene",
    "SearchIndexEntry",
    "SecondPass",
    "Segment",
    "Shot",
    "ShotCode",
    "ShotEmbedding",
    "ShotScore",
    "SignInAttempt",
    "SignOff",
    "Slot",
    "Status",
    "StorageToken",
    "Stretch",
    "Subtitles",
    "Token",
    "Track",
    "TrainingFile",
    "TrainingRun",
    "TrainingSnapshot",
    "Upload",
    "User",
    "Webhook",
    "WordList",
    "Worker",
]
