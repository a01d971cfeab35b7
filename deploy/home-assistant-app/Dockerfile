# Name here the image of deploy/Dockerfile, in a registry that Home Assistant can pull from.
FROM roomprint:latest
# The Supervisor mounts /data, and writes the options into it, as root.
USER 0
COPY run.py /run.py
CMD ["python", "/run.py", "/data", "--host", "0.0.0.0", "--port", "8000"]
