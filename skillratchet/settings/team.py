"""What people say about their team, their runs and their releases."""

from typing import Annotated, Literal, get_args

from pydantic import Field, SecretStr, StringConstraints

from skillratchet.settings.base import Settings

TeamRole = Literal["viewer", "member", "admin"]
TEAM_ROLES: tuple[TeamRole, ...] = get_args(TeamRole)  # each may do all that those before it may

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w.@+' -]*$", max_length=60)
]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]
Tag = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^,]+$", max_length=40)]
Password = Annotated[SecretStr, Field(min_length=10, max_length=1000)]


def rank(role: str) -> int:
    return TEAM_ROLES.index(role)


class NewProject(Settings):
    name: Name


class RoleChoice(Settings):
    role: TeamRole = "member"


class NewToken(Settings):
    name: Name
    role: TeamRole | None = Field(None, description="Default: the caller's own.")
    days: int | None = Field(None, ge=1, le=3650, description="Default: until it is revoked.")


class NewAccount(Settings):
    name: Name
    password: Password


class NewPassword(Settings):
    password: Password
    current: SecretStr | None = None


class NewComment(Settings):
    text: Text = Field(min_length=1)
    steers: bool = Field(False, description="The optimizer reads it from the next step on.")


class Tags(Settings):
    tags: list[Tag] = Field(max_length=20)


class Caps(Settings):
    max_rollouts: int | None = Field(None, ge=1, le=10**8)
    max_usd: float | None = Field(None, gt=0)
    max_minutes: float | None = Field(None, gt=0)


class FileChange(Settings):
    parent: str = Field(description="The version that is edited.")
    path: str = "SKILL.md"
    content: str


class NewRelease(Settings):
    version: str
    run: str | None = Field(None, description="Default: the latest that ended with this version.")
    note: Text = ""
    despite_concerns: bool = Field(False, description="Needed when the review lists any.")
