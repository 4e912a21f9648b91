# Untested: this image has never been built. From the repository's root:
#   docker build -f deploy/Dockerfile -t oddframe .
FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv && uv venv /opt/oddframe
COPY . /source
RUN uv pip install --python /opt/oddframe --no-cache --compile-bytecode \
    --constraints /source/constraints.txt "/source[live]"

FROM python:3.12-slim
COPY --from=build /opt/oddframe /opt/oddframe
RUN useradd --uid 1000 --create-home oddframe \
    && install --directory --owner oddframe --mode 700 /var/lib/oddframe
USER oddframe
WORKDIR /var/lib/oddframe
# A published port reaches only this address, on which oddframe insists on a password.
ENV PATH=/opt/oddframe/bin:$PATH ODDFRAME_HOST=0.0.0.0
# For links in alerts. The container's own host name means nothing outside it.
ENV ODDFRAME_URL=http://127.0.0.1:8420
ENTRYPOINT ["oddframe"]
CMD ["serve", "/etc/oddframe/cameras.yaml"]
