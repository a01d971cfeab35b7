"""The demo's asset register and alert rules."""

from typing import Final

from roomprint_shared.client import SiteClient, segment

REGISTER: Final = """name,type,tags
cart,Cart,equipment
toolbox,Toolbox,equipment
laptop,Laptop,equipment; leased
badge-1,Badge,staff
badge-2,Badge,staff
"""
RULES: Final = {
    "Equipment in a common room": {
        "kind": "entered",
        "tags": ["equipment"],
        "zones": ["kitchen", "library", "lounge"],
    },
    "Equipment missing": {"kind": "unseen", "tags": ["equipment"], "for_s": 120},
}


def set_up_alerts(admin: SiteClient) -> None:
    """Describe the enrolled devices, and add rules about them."""
    admin.request("POST", "/devices", content=REGISTER)
    for name, rule in RULES.items():
        admin.call("PUT", f"/rules/{segment(name)}", rule)
