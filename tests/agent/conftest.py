import pytest

from blockcite.agent.model_names import open_model
from tests.support.model_apis import KEY
from tests.support.models import run_agent, serving


@pytest.fixture
def talk(monkeypatch):
    """Runs the agent against a stand-in, and gives the run and the requests.

    `answer` replies in the stand-in's place.
    """

    def talk(api, *question, answer=None, spec=None, key=KEY, path=None, extra=None, **options):
        monkeypatch.setenv(api.key_variable, key)
        with serving(answer or api) as server:
            url = server.url + (path or api.path)
            model = open_model(spec or api.spec, url, "native", extra or {})
            return run_agent(model, *question, **options), server.requests

    return talk
