# Untested: it has never been started. Put the passwords in .env beside this file.
name: oddframe
services:
  oddframe:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    init: true
    stop_grace_period: 60s # to save open events
    env_file: .env
    environment:
      ODDFRAME_PASSWORD: ${ODDFRAME_PASSWORD:?choose a password for the review page, in .env}
      ODDFRAME_URL: ${ODDFRAME_URL:-http://127.0.0.1:8420} # where links in alerts lead
      TZ: ${TZ:?give the cameras' time zone in .env, such as Europe/Berlin}
    ports:
      - 127.0.0.1:8420:8420 # this machine only; if you change it, set ODDFRAME_URL in .env
    volumes:
      - ./cameras.yaml:/etc/oddframe/cameras.yaml:ro
      - store:/var/lib/oddframe
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  store:
