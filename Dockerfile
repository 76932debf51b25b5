# Any image that has Python 3.11 or later as `python3`, with the venv module.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY requirements/runtime.txt ./
RUN python3 -m venv /opt/firth \
    && /opt/firth/bin/pip install --no-cache-dir --require-hashes -r runtime.txt
COPY pyproject.toml README.md ./
COPY app app
RUN /opt/firth/bin/pip install --no-cache-dir --no-deps . \
    && /opt/firth/bin/pip uninstall --yes pip setuptools \
    && rm -rf /opt/firth/lib/*/site-packages/*/tests /opt/firth/lib/*/site-packages/*/*/tests

FROM ${BASE_IMAGE}
COPY --from=build /opt/firth /opt/firth
# The service writes only under /tmp, so the rest of the file system can be read-only.
ENV PATH=/opt/firth/bin:$PATH \
    MPLCONFIGDIR=/tmp/matplotlib \
    FIRTH_HOST=0.0.0.0 \
    FIRTH_PORT=8000
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python3", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['FIRTH_PORT'])); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["firth-service"]
