import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

COMMAND = [sys.executable, "-P", "-m", "tools"]


@pytest.fixture
def swarmloop(tmp_path):
    """Runs the real command in a scratch folder, and checks its exit status."""

    def run(*arguments, status=0, timeout=300, **options):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True, timeout=timeout, **options
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
