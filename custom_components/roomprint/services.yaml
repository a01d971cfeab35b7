correct:
  target:
    entity:
      integration: roomprint
      domain: select
  fields:
    area:
      selector:
        area:
    zone:
      example: Kitchen
      selector:
        text:
