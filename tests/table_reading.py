"""Reading the tidy tables, without a server."""

import io

import pandas as pd


def as_frame(response, **options):
    assert response.status_code == 200, response.content
    return pd.read_csv(io.BytesIO(b"".join(response.streaming_content)), **options)


def read_table(api, name, **query):
    return as_frame(api.get(f"/api/v1/tables/{name}.csv", query), dtype={"sample": str})
