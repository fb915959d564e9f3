! flang's tags keep x and y apart within one call. The original loops must not believe that of two calls.
! expect: new
module mm
contains
subroutine step(x,y)
  real(8) x,y,t
  integer k
  t=x
  do k=1,24
    t=t*0.5d0+0.25d0; t=t-t*t*0.01d0; t=t*1.01d0+0.001d0*x
  end do
  y=t+x+y
end subroutine
subroutine scan(a,n,m)
  integer n,m,i,j
  real(8) a(n,m)
  do j=1,m
    do i=2,n
      call step(a(i-1,j),a(i,j))
    end do
  end do
end subroutine
end module
program p
  use mm
  real(8) a(40,64)
  procedure(scan),pointer::f
  f=>null()
  if(command_argument_count()<9) f=>scan
  call run(f)
contains
subroutine run(g)
  procedure(scan),pointer::g
  write(*,*) associated(g)
  a=0.01d0; call g(a,40,2); print *,a(40,2)   ! too small: the "original" runs
  a=0.01d0; call g(a,40,64); print *,a(40,64) ! new loops
end subroutine
end
