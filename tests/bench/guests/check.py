def validate(doc):
    for index, service in enumerate(doc["data"]["services"]):
        if service["port"] < 1024:
            yield {"rule": "privileged-port", "message": "use a port above 1023", "at": ["services", index, "port"]}
