"""The fault explorer: runs a scenario once for each fault at each point, and judges it from outside."""

from tenure.explorer.aws import aws_account
from tenure.explorer.exploration import explore
from tenure.explorer.reporting.reports import Report, Violation
from tenure.explorer.scenario import (
    Apply,
    Change,
    CloningProvider,
    Command,
    Controllers,
    Delete,
    Do,
    Given,
    LastEdit,
    Provider,
    Scenario,
    State,
    Upgrade,
    Wait,
)

__all__ = [
    "Apply",
    "Change",
    "CloningProvider",
    "Command",
    "Controllers",
    "Delete",
    "Do",
    "Given",
    "LastEdit",
    "Provider",
    "Report",
    "Scenario",
    "State",
    "Upgrade",
    "Violation",
    "Wait",
    "aws_account",
    "explore",
]
