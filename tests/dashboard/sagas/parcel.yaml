saga: parcel
steps:
  - {name: send, action: parcels.send, pivot: true}
