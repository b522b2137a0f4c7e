name: rentals
profile: rentals
