# A flight, a hotel and perhaps a car, booked side by side. The airline confirms later, by webhook.
saga: trip
deadline: 1d
steps:
  - name: flight
    action: flights.request
    compensation: bookings.cancel
    pending_timeout: 4h
    retry: {attempts: 3}
    label: Waiting for the airline
  - name: hotel
    action: hotels.book
    compensation: bookings.cancel
    after: []
  - name: car
    action: cars.book
    compensation: bookings.cancel
    after: []
    when: ${has(input.car) && input.car}
    optional: true # A trip without its car is still a trip.
  - name: pay
    action: trips.charge
    pivot: true
    after: [flight, hotel, car]
output:
  flight: ${steps.flight.booking}
  hotel: ${steps.hotel.booking}
  car: ${steps.car.booking}
