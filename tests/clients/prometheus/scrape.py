"""Prints the samples at URL as JSON, as the official client's strict parser reads them: scrape.py URL TOKEN."""

import json
import sys
from urllib.request import ProxyHandler, Request, build_opener

from prometheus_client.openmetrics.parser import text_string_to_metric_families

url, token = sys.argv[1:]
with build_opener(ProxyHandler({})).open(
    Request(url, headers={"Authorization": f"Bearer {token}"})
) as response:
    assert response.headers.get_content_type() == "application/openmetrics-text"
    families = text_string_to_metric_families(response.read().decode())

samples = (sample for family in families for sample in family.samples)
print(
    json.dumps(
        {
            " ".join([sample.name, *sample.labels.values()]): sample.value
            for sample in samples
        }
    )
)
