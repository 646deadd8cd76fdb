function* validate(doc) {
  for (const [index, service] of doc.data.services.entries()) {
    if (service.port < 1024)
      yield { rule: "privileged-port", message: "use a port above 1023", at: ["services", index, "port"] };
  }
}
