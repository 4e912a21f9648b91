# A start for the systemd unit and the container, which set ODDFRAME_HOST. See docs/install.md.
store: /var/lib/oddframe
host: ${ODDFRAME_HOST}
password: ${ODDFRAME_PASSWORD}
# Links in alerts lead to ODDFRAME_URL, or to a `url` that you give here.
cameras:
  drive:
    source: rtsp://viewer:${DRIVE_PASSWORD}@camera.local/sub
