# One image for the web server, the worker, beat and every command. docs/deploying.md says how to run it.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/casekeep \
    && /opt/casekeep/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[stripe,tracing]"

FROM python:3.11-slim
# A new volume takes the owner of the folder that it is mounted on.
RUN groupadd --gid 10001 casekeep \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /var/lib/casekeep/home casekeep \
    && install -d -o casekeep -g casekeep -m 700 /var/lib/casekeep/home /var/lib/casekeep/ledger /backups
COPY --from=build /opt/casekeep /opt/casekeep
ENV PATH=/opt/casekeep/bin:$PATH
ENV PYTHONUNBUFFERED=1
ENV CASEKEEP_PRODUCTION=true
ENV CASEKEEP_HOME=/var/lib/casekeep/home
USER 10001:10001
EXPOSE 8000
CMD ["gunicorn", "--config=python:casekeep.gunicorn_config", "--bind=0.0.0.0:8000", "--graceful-timeout=25"]
