"""Every setting of every job. Each module declares one group."""

from obligor.base.settings.audit import RelatedAuditSettings
from obligor.base.settings.lending import LendingSettings
from obligor.base.settings.models import ModelSettings


class TrainingSettings(LendingSettings, ModelSettings, RelatedAuditSettings):
    """All that ``train`` takes, and that ``obligor.toml`` holds."""
