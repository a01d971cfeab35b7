"""The database's tables. Times are Unix seconds, and lengths metres.

A change here needs a migration; a test compares the two.
"""

from roomprint.storage.models.access import Account, AuditEntry, SignInAttempt, StoredSession, Token
from roomprint.storage.models.alerts import Alert, BrokerCursor, Condition, Notifier, Receiver, Rule, Webhook
from roomprint.storage.models.base import Base, BigId, Json, Named, OfSite, Site
from roomprint.storage.models.clock import ClockRecord
from roomprint.storage.models.history import (
    Count,
    Event,
    HeadCount,
    ListeningSpan,
    Period,
    RecordedZone,
    StayPack,
    StoredStay,
)
from roomprint.storage.models.hubs import HubDevice, HubMonitor, HubPlace
from roomprint.storage.models.jobs import Job, JobFile
from roomprint.storage.models.maps import Map, MapPart, UseFit
from roomprint.storage.models.rollouts import AgentUpgrade, UpgradeState
from roomprint.storage.models.site import Device, Erasure, Floor, Monitor, MonitorRadio, OptOut, StoredZone
from roomprint.storage.models.surveying import (
    Correction,
    Link,
    SelfSurvey,
    StoredSurvey,
    StoredWalk,
    WalkNote,
)

__all__ = [
    "Account",
    "AgentUpgrade",
    "Alert",
    "AuditEntry",
    "Base",
    "BigId",
    "BrokerCursor",
    "ClockRecord",
    "Condition",
    "Correction",
    "Count",
    "Device",
    "Erasure",
    "Event",
    "Floor",
    "HeadCount",
    "HubDevice",
    "HubMonitor",
    "HubPlace",
    "Job",
    "JobFile",
    "Json",
    "Link",
    "ListeningSpan",
    "Map",
    "MapPart",
    "Monitor",
    "MonitorRadio",
    "Named",
    "Notifier",
    "OfSite",
    "OptOut",
    "Period",
    "Receiver",
    "RecordedZone",
    "Rule",
    "SelfSurvey",
    "SignInAttempt",
    "Site",
    "StayPack",
    "StoredSession",
    "StoredStay",
    "StoredSurvey",
    "StoredWalk",
    "StoredZone",
    "Token",
    "UpgradeState",
    "UseFit",
    "WalkNote",
    "Webhook",
]
